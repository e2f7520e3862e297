# Delays end nothing, so every rule sees every request, and each draws a time too.
rules:
  - {probability: 30%, fault: {delay: 0ms..3ms}}
  - {name: by-object, per: object, probability: 0.4, match: {resource: "*"}, fault: {delay: 1ms}}
  - {per: rule, every: 3, probability: 0.5, at: response, fault: [{delay: 0ms..2ms}, {delay: 0ms..2ms}]}
  - {match: {resource: pods}, nth: [2, 4..], probability: 0.6, fault: {delay: 1ms}}
  - {match: {resource: [pods/log, deployments/scale]}, probability: 0.5, fault: {delay: 1ms}}
  - {match: {resource: widgets, not: {verb: delete}}, times: 3, probability: 0.5, fault: {delay: 1ms}}
  - {match: {query: {limit: 500}}, probability: 0.5, at: response, fault: {delay: 1ms}}
