# From the repository's root:
#   docker build -f scripts/deploy/Dockerfile -t headwater .
#   docker run -it -p 27015:27015/udp -v headwater:/game --ulimit memlock=67108864 \
#       --security-opt seccomp=scripts/deploy/seccomp.json headwater
# The gateway is in the same image. See docs/browser.md.
#   docker run -p 8080:8080/tcp -p 8080:8080/udp --entrypoint headwater-gateway headwater \
#       --server SERVER:27015 --listen 0.0.0.0:8080
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN scripts/build-web \
    && cargo build --release --locked \
    && cargo build --release --locked --package headwater-gateway \
    && cd target/release \
    && install --strip -D -t /built headwater headwater-gateway loadgen

FROM debian:bookworm-slim
COPY --from=build /built/ /usr/local/bin/
COPY --from=build /source/web/dist/ /usr/local/share/headwater/web/
RUN install -d -o 10001 -g 10001 /game
USER 10001:10001
WORKDIR /game
EXPOSE 27015/udp 27015/tcp 8080/udp 8080/tcp
ENTRYPOINT ["headwater"]
