FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/hivetail ./cmd/hivetail \
    && mkdir /out/state

# Not the static image: the binary links to glibc even without cgo, so that the demo can load ClickHouse.
FROM gcr.io/distroless/base-debian12:nonroot
COPY --from=build /out/hivetail /usr/local/bin/hivetail
# A new volume takes its owner from the directory that it covers.
COPY --from=build --chown=65532:65532 /out/state /var/lib/hivetail
USER 65532:65532
WORKDIR /var/lib/hivetail
EXPOSE 8080
ENTRYPOINT ["hivetail"]
CMD ["--help"]
