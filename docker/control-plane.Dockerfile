# The playground's etcd and kube-apiserver: the same builds that the real-cluster suite runs.
FROM mambaorg/micromamba:debian12-slim
USER root
RUN apt-get update && apt-get install -y --no-install-recommends etcd-server openssl && rm -rf /var/lib/apt/lists/*
RUN micromamba install -y -n base -c conda-forge kubernetes-server=1.34.3 && micromamba clean -ay
COPY playground-pki /usr/local/bin/
ENV PATH=/opt/conda/bin:/usr/local/bin:/usr/bin:/bin
USER 65532:65532
ENTRYPOINT []
