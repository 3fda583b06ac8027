# This workflow has not run yet. On Linux, `cargo xtask test --windows` runs tests/windows under Wine.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    # CUDA 13.0 supports Visual Studio up to 2022.
    runs-on: windows-2022
    timeout-minutes: 60
    env:
      CARGO_INCREMENTAL: "0"
      CUBUILD_ARCHS: "90"
    steps:
      - name: Keep the files' line ends
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - name: Run the tests that need no toolkit
        run: cargo test --features cli --no-fail-fast
      - name: Install CUDA from the wheels
        env:
          CUBUILD_HOME: 'C:\Łukasz Nowak'
        run: |
          cargo run --features cli -- toolkit install 13.0
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          $usual = 'C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA'
          New-Item -ItemType Directory -Force $usual
          Copy-Item -Recurse "$env:CUBUILD_HOME\toolkits\13.0" "$usual\v13.0"
      - name: Build the examples outside a developer prompt
        run: cargo build --package saxpy --package rdc --package static-lib
      - name: Run tests/windows with Microsoft's compiler
        env:
          WINDOWS_BUILD: ${{ github.workspace }}\target\debug
        run: |
          $studio = & "${env:ProgramFiles(x86)}\Microsoft Visual Studio\Installer\vswhere.exe" -latest -property installationPath
          & "$studio\Common7\Tools\Launch-VsDevShell.ps1" -Arch amd64 -HostArch amd64 -SkipAutomaticLocation
          cargo build --features cli
          cargo test --package windows-tests -- --include-ignored
