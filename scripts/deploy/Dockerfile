# From the repository's root:
#   docker build -f scripts/deploy/Dockerfile -t headwater .
#   docker run -it -p 27015:27015/udp --ulimit memlock=67108864 \
#       --security-opt seccomp=scripts/deploy/seccomp.json headwater
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked \
    && install --strip -D -t /built target/release/headwater target/release/loadgen

FROM debian:bookworm-slim
COPY --from=build /built/ /usr/local/bin/
RUN install -d -o 10001 -g 10001 /game
USER 10001:10001
WORKDIR /game
EXPOSE 27015/udp 27015/tcp
ENTRYPOINT ["headwater"]
