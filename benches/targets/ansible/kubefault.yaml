sandbox: true
searches:
  playbook:
    apply: [../kubectl/old.yaml]
    command: [ansible-playbook, playbook.yaml]
  drain:
    setup: kubectl apply -f ../kubectl/old.yaml && kubectl rollout status deploy/web
    command: [ansible-playbook, drain.yaml]
