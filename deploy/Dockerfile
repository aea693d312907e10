# From the repository's root: docker build --file deploy/Dockerfile --tag whylag .
FROM debian:12-slim AS build
COPY . /source
RUN /source/scripts/package.sh

FROM debian:12-slim
COPY --from=build /source/build/whylag_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates /tmp/whylag_*.deb \
 && rm -rf /tmp/whylag_*.deb /var/lib/apt/lists/*
ENTRYPOINT ["whylag"]
CMD ["serve"]
