name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          - {runner: macos-14, target: aarch64-apple-darwin}
          - {runner: macos-15-intel, target: x86_64-apple-darwin}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95.0 && rustup target add "$TARGET"
      - run: cargo build --release --locked --package bringup --target "$TARGET"
      - run: tar -czf "bringup-$TARGET.tar.gz" LICENSE -C "target/$TARGET/release" bringup
      - name: Run what will be published
        run: |
          mkdir unpacked && tar -xzf "bringup-$TARGET.tar.gz" -C unpacked
          unpacked/bringup plan --offline -f crates/bringup/tests/samples/nodes
          unpacked/bringup check --all-envs -f crates/bringup/tests/samples/fleet
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: bringup-*.tar.gz

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum bringup-*.tar.gz > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes bringup-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
