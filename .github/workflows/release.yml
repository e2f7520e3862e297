# A tag such as v0.1.0 builds the binaries and publishes them as a release.
name: release
on:
  push:
    tags: ['v*']
permissions: {contents: read}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {os: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {os: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {os: macos-latest, target: aarch64-apple-darwin}
          - {os: macos-latest, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools
      - run: |
          rustup update stable && rustup target add "$TARGET"
          cargo build --locked --release --target "$TARGET"
          cp "target/$TARGET/release/kubefault" .
          tar czf "kubefault-$TARGET.tar.gz" kubefault README.md LICENSE
      - if: matrix.target != 'x86_64-apple-darwin'
        run: ./kubefault demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: kubefault-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions: {contents: write}
    steps:
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum kubefault-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes kubefault-*.tar.gz SHA256SUMS
