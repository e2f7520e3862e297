port: 9443
# What the controller may do to ConfigMaps. Only its recovery from a lost reply needs `get`.
verbs: [get, list, create]
ownSecret: true
