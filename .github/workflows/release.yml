# A tag such as v0.1.0 publishes a release. Started by hand, this builds and tests one, and publishes nothing.
# CONTRIBUTING.md says more.
name: release
on:
  push:
    tags: ['v*']
  workflow_dispatch:
permissions: {contents: read}

jobs:
  # The action and the krew manifest find a release by what Cargo.toml says.
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - if: github.event_name == 'push'
        run: release/check "$GITHUB_REPOSITORY" "$GITHUB_REF_NAME"

  # Kubernetes publishes no controller manager for macOS, and a sandbox needs one.
  controller-managers:
    needs: check
    strategy:
      matrix:
        platform: [darwin-amd64, darwin-arm64]
    runs-on: ubuntu-24.04
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - run: release/controller-managers "$PLATFORM" managers
      - uses: actions/upload-artifact@v4
        with:
          name: managers-${{ matrix.platform }}
          path: managers

  build:
    needs: controller-managers
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, platform: linux-amd64}
          - {os: ubuntu-24.04-arm, platform: linux-arm64}
          - {os: macos-15-intel, platform: darwin-amd64}
          - {os: macos-15, platform: darwin-arm64}
    runs-on: ${{ matrix.os }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: '3.12'}
      - run: rustup update stable
      - run: |
          binary=$(release/build)
          release/pack "$PLATFORM" "$binary" dist
      # This release's controller managers are not published yet, so they go where their download would.
      - if: runner.os == 'macOS'
        uses: actions/download-artifact@v4
        with:
          name: managers-${{ matrix.platform }}
          path: managers
      - if: runner.os == 'macOS'
        run: |
          for program in managers/*-"$PLATFORM"; do
            folder=$HOME/.cache/kubefault/k8s/${program#managers/kube-controller-manager-v}
            mkdir -p "$folder"
            install -m 755 "$program" "$folder/kube-controller-manager"
          done
      # Here the sandbox downloads its other programs from their real addresses.
      - run: release/try-sandbox target/release/kubefault
      - run: tests/install dist
      - if: runner.os == 'Linux'
        run: tests/static target/release/kubefault
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.platform }}
          path: dist

  from-source:
    needs: check
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup update stable
      - run: tests/install --compile

  image:
    needs: [build, from-source]
    runs-on: ubuntu-24.04
    permissions: {contents: read, packages: write}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: dist-linux-*, path: dist, merge-multiple: true}
      - run: |
          for arch in amd64 arm64; do
            mkdir -p "binaries/$arch"
            tar -xzf "dist/kubefault-linux-$arch.tar.gz" -C "binaries/$arch" kubefault
          done
      - uses: docker/setup-buildx-action@v3
      - run: |
          docker buildx build --build-context binaries=binaries --load --tag kubefault .
          docker run --rm kubefault demo
      - id: metadata
        uses: docker/metadata-action@v5
        with:
          images: ghcr.io/${{ github.repository }}
      - uses: docker/login-action@v3
        with:
          registry: ghcr.io
          username: ${{ github.actor }}
          password: ${{ github.token }}
      - uses: docker/build-push-action@v6
        with:
          context: .
          build-contexts: binaries=binaries
          platforms: linux/amd64,linux/arm64
          tags: ${{ steps.metadata.outputs.tags }}
          labels: ${{ steps.metadata.outputs.labels }}
          push: ${{ github.event_name == 'push' }}

  publish:
    needs: image
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    permissions: {contents: write}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      - run: release/index dist
      - uses: actions/download-artifact@v4
        with: {pattern: managers-*, path: dist, merge-multiple: true}
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          gh release create "$GITHUB_REF_NAME" --generate-notes dist/*
          # Go finds the versions of a module in a subfolder by tags that begin with its path.
          git push origin "HEAD:refs/tags/go/kubefault/$GITHUB_REF_NAME"

  pypi:
    needs: publish
    if: vars.PUBLISH_TO_PYPI == 'true'
    runs-on: ubuntu-24.04
    environment: pypi
    permissions: {id-token: write}
    steps:
      - uses: actions/download-artifact@v4
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      - run: rm dist/*.tar.gz
      - uses: pypa/gh-action-pypi-publish@release/v1
