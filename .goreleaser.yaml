# Run by scripts/dist.sh, which sets VERSION and writes bin/packaged. It publishes nothing.
version: 2
project_name: pplproxy

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - &build
    id: linux-amd64
    main: ./cmd/pplproxy
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w]
    targets: [linux_amd64_v1]
  - <<: *build
    id: others
    skip: '{{ isEnvSet "ONLY_LINUX_AMD64" }}'
    targets: [linux_arm64_v8.0, darwin_amd64_v1, darwin_arm64_v8.0, windows_amd64_v1, windows_arm64_v8.0]

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    wrap_in_directory: true
    builds_info: &root {owner: root, group: root}
    files:
      - {src: LICENSE, info: *root}
      - {src: "*.md", info: *root}
      - {src: "docs/*.{md,svg}", info: *root}
      - {src: docs/commands/*.md, info: *root}
      - {src: bin/packaged/THIRD-PARTY-LICENSES, strip_parent: true, info: *root}
      - {src: bin/packaged/completions/*, dst: completions, info: *root}
      - {src: packaging/pplproxy.yaml, strip_parent: true, info: *root}
      - {src: packaging/helm/pplproxy/files/alerts.yml, strip_parent: true, info: *root}

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The pplproxy maintainers
    description: |-
      Proxy that answers PPL in front of OpenSearch or Elasticsearch
      It passes every other request through to the cluster.
    license: Apache-2.0
    section: database
    priority: optional
    umask: 0o022
    deb:
      predepends: [passwd]
    overrides:
      deb:
        recommends: [ca-certificates]
      rpm:
        dependencies: [/usr/sbin/useradd]
    scripts:
      preinstall: packaging/linux/preinstall
      postinstall: packaging/linux/postinstall
      preremove: packaging/linux/preremove
      postremove: packaging/linux/postremove
    contents:
      - {dst: /etc/pplproxy, type: dir, file_info: {mode: 0o755}}
      - src: packaging/pplproxy.yaml
        dst: /etc/pplproxy/pplproxy.yaml
        type: config|noreplace
        file_info: {mode: 0o640, group: pplproxy} # it may come to hold a password
      - {src: packaging/linux/pplproxy.service, dst: /usr/lib/systemd/system/pplproxy.service, file_info: &readable {mode: 0o644}}
      - {src: packaging/helm/pplproxy/files/alerts.yml, dst: /usr/share/pplproxy/alerts.yml, file_info: *readable}
      - {src: bin/packaged/completions/pplproxy.bash, dst: /usr/share/bash-completion/completions/pplproxy, file_info: *readable}
      - {src: bin/packaged/completions/pplproxy.fish, dst: /usr/share/fish/vendor_completions.d/pplproxy.fish, file_info: *readable}
      - {src: bin/packaged/completions/pplproxy.zsh, dst: /usr/share/zsh/vendor-completions/_pplproxy, file_info: *readable, packager: deb}
      - {src: bin/packaged/completions/pplproxy.zsh, dst: /usr/share/zsh/site-functions/_pplproxy, file_info: *readable, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/pplproxy/copyright, file_info: *readable}
      - {src: bin/packaged/THIRD-PARTY-LICENSES, dst: /usr/share/doc/pplproxy/THIRD-PARTY-LICENSES, file_info: *readable}
      - {src: "*.md", dst: /usr/share/doc/pplproxy/, file_info: *readable}
      - {src: "docs/*.{md,svg}", dst: /usr/share/doc/pplproxy/docs/, file_info: *readable}
      - {src: docs/commands/*.md, dst: /usr/share/doc/pplproxy/docs/commands/, file_info: *readable}

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: bin/packaged/*.tgz

changelog:
  disable: true
release:
  disable: true
