FROM rust:1.95-alpine AS build
RUN apk add --no-cache build-base ca-certificates-bundle linux-headers
WORKDIR /source
COPY Cargo.toml Cargo.lock ./
COPY .cargo .cargo
COPY profiles profiles
COPY src src
RUN cargo build --locked --release && mkdir -m 1777 -p /empty/tmp

# With --target sandbox: also a shell, kubectl and the programs that --sandbox runs. Add your own command to it.
FROM alpine:3.22 AS sandbox
COPY --from=build /source/target/release/kubefault /usr/local/bin/
RUN programs=$(XDG_CACHE_HOME=/opt kubefault assets) && ln -s "$programs"/* /usr/local/bin/
ENV HOME=/tmp KUBEFAULT_OFFLINE=1
USER 65532:65532
ENTRYPOINT ["kubefault"]

# One static binary, and the public roots for a kubeconfig that names no CA.
FROM scratch
COPY --from=build /empty/ /
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /source/target/release/kubefault /usr/local/bin/
ENV PATH=/usr/local/bin KUBEFAULT_DIR=/tmp/kubefault
USER 65532:65532
EXPOSE 16443
ENTRYPOINT ["kubefault"]
