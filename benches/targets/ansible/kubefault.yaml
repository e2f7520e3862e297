sandbox: true
searches:
  playbook:
    apply: [old.yaml]
    command: [ansible-playbook, playbook.yaml]
  drain:
    setup: kubectl apply -f old.yaml && kubectl rollout status deploy/web
    command: [ansible-playbook, drain.yaml]
