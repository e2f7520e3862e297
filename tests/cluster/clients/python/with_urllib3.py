"""Runs jobs with the `kubernetes` package, each on a thread."""

import json
import sys
import threading
import time

from kubernetes import client, config, dynamic, stream, watch

from clients.python.jobs import COMMAND, UPLOAD_BYTES, Job, configmap, describe

# Longer than the idle time that the catalogue gives idle-drop.
PAUSE_SECONDS = 4


def act(job: Job) -> None:
    connection = config.new_client_from_config(job.kubeconfig)
    api = client.CoreV1Api(connection)
    limit = {"_request_timeout": job.timeout}
    match job.action:
        case "list":
            api.list_namespaced_config_map(job.namespace, **limit)
        case "pages":
            page = api.list_namespaced_config_map(job.namespace, limit=1)
            api.list_namespaced_config_map(job.namespace, limit=1, _continue=page.metadata._continue)
        case "custom":
            client.CustomObjectsApi(connection).list_cluster_custom_object("example.com", "v1", "gadgets")
        case "reason":
            # Programs commonly take the body of an error for a Status.
            try:
                api.list_namespaced_config_map(job.namespace)
            except client.ApiException as error:
                job.say("error", json.loads(error.body)["message"])
        case "discover":
            dynamic.DynamicClient(connection, cache_file=f"{job.kubeconfig}.discovery")
        case "idle":
            api.list_namespaced_config_map(job.namespace)
            time.sleep(PAUSE_SECONDS)
            api.create_namespaced_config_map(job.namespace, configmap("app"), **limit)
        case "create":
            api.create_namespaced_config_map(job.namespace, configmap("app"), **limit)
        case "upload":
            api.create_namespaced_config_map(job.namespace, configmap("app", UPLOAD_BYTES), **limit)
        case "update":
            api.replace_namespaced_config_map("first", job.namespace, configmap("first"), **limit)
        case "watch":
            start = {"namespace": job.namespace, "resource_version": job.version}
            for event in watch.Watch().stream(api.list_namespaced_config_map, **start, **limit):
                job.saw(event)
        case "exec":
            stream.stream(api.connect_get_namespaced_pod_exec, "box", "default", command=COMMAND, stdout=True)
        case _:
            raise SystemExit(f"there is no action {job.action}")


def run(job: Job) -> None:
    try:
        act(job)
    except Exception as error:
        job.say("error", describe(error))
    job.say("done")


if __name__ == "__main__":
    for line in sys.stdin:
        threading.Thread(target=run, args=[Job(**json.loads(line))], daemon=True).start()
