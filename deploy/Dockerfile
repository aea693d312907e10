# From the repository's root, after scripts/package.sh: docker build --file deploy/Dockerfile --tag whylag .
FROM scratch AS archive
ARG BUILD=build
ADD ${BUILD}/whylag-*-linux-*.tar.gz /

FROM scratch
COPY --from=archive /whylag-*/ /usr/
ENV PATH=/usr/bin
ENTRYPOINT ["whylag"]
CMD ["serve"]
