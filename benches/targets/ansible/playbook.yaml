- hosts: localhost
  gather_facts: false
  tasks:
    - kubernetes.core.k8s: {src: new.yaml, namespace: default}
    - kubernetes.core.k8s: {kind: ConfigMap, name: dropped, namespace: default, state: absent}
