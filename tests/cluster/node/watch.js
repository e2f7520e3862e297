// Runs an informer on the ConfigMaps of a namespace, and prints what it is told.
import * as k8s from '@kubernetes/client-node';

const namespace = process.argv[2];
const config = new k8s.KubeConfig();
config.loadFromDefault();
const api = config.makeApiClient(k8s.CoreV1Api);
const list = () => api.listNamespacedConfigMap({ namespace });
const informer = k8s.makeInformer(config, `/api/v1/namespaces/${namespace}/configmaps`, list);
informer.on('add', object => console.log('ADDED', object.metadata.name));
informer.on('error', error => console.log('ERROR', error.message));
await informer.start();
