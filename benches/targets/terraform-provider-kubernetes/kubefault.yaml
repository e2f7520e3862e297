sandbox: true
searches:
  apply:
    before: rm -f "$HOME/$KUBEFAULT_TRIAL.tfstate"
    command: [./apply]
