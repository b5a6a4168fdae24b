version: v2
managed:
  enabled: true
  override:
    - file_option: go_package_prefix
      value: gateway/generated
plugins:
  - local: [go, tool, protoc-gen-go]
    out: generated
    opt: paths=source_relative
  - local: [go, tool, protoc-gen-go-grpc]
    out: generated
    opt: paths=source_relative
