"""An operator with planted bugs, its CRD and its samples. Run it as `python -m gadgets.manager`."""
