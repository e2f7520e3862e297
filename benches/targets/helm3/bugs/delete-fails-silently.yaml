# helm 3.19.0 exits 0 from an upgrade in which it could not delete an object that the chart dropped. It logs the error
# at debug level only, and no later revision knows of the object.
#   kubefault run --compare --sandbox -p bugs/delete-fails-silently.yaml --setup 'helm install app chart' -- helm upgrade app chart --set release=2 --wait
rules:
  - name: delete-fails-silently
    match: {verb: delete, group: core, resource: serviceaccounts, object: app-1}
    nth: 1
    at: request
    fault: {status: 500}
