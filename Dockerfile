# The agent's image, for nodes that cannot run your own dnsdrill binary:
#   docker build --tag dnsdrill-agent .
# Add --platform linux/arm64, say, for nodes of another architecture than this engine's.
ARG BUILDER=rust:1.95-bookworm

FROM $BUILDER AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local
# dnsdrill knows which loader and libraries it needs, and where the harness looks for them.
RUN dnsdrill agent-image /agent.tar \
    && tar --extract --file /agent.tar --directory / layer.tar \
    && mkdir /agent \
    && tar --extract --file /layer.tar --directory /agent

FROM scratch
COPY --from=build /agent /
USER 65534
