sandbox: true
searches:
  prune:
    setup: kubectl apply -n default --prune --applyset web -f old.yaml
    command: [kubectl, apply, -n, default, --prune, --applyset, web, -f, new.yaml]
  drain:
    setup: kubectl apply -f old.yaml && kubectl rollout status deploy/web
    command: [kubectl, drain, sandbox]
  delete:
    setup: kubectl apply -f old.yaml
    command: [kubectl, delete, 'all,configmaps', -l, app=web]
  server-side:
    setup: kubectl apply -f old.yaml
    command: [kubectl, apply, --server-side, -f, new.yaml]
