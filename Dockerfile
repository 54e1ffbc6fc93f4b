FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /pplproxy ./cmd/pplproxy

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /pplproxy /usr/local/bin/pplproxy
# Loopback, the default, cannot be reached from outside a container.
ENV PPLPROXY_LISTEN=0.0.0.0:9201
EXPOSE 9201
ENTRYPOINT ["/usr/local/bin/pplproxy"]
CMD ["serve"]
