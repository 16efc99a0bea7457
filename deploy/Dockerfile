# Untested: this file has never been built. From the repository's root:
#   docker build -f deploy/Dockerfile -t domdrift .
#   docker run -d --name domdrift -v domdrift:/var/lib/domdrift -p 127.0.0.1:8377:8377 domdrift
#   docker exec domdrift domdrift serve --link
FROM python:3.12-slim AS build
WORKDIR /source
COPY setup.cfg constraints.txt pyproject.toml README.md domdrift.py ./
COPY analysis analysis
COPY snapshots snapshots
COPY reports reports
COPY monitor monitor
RUN python -m venv /opt/domdrift && /opt/domdrift/bin/pip install --no-cache-dir -c constraints.txt '.[postgres]'

FROM python:3.12-slim
RUN useradd --uid 10001 --create-home domdrift && install -d -o domdrift -g domdrift -m 700 /var/lib/domdrift
COPY --from=build /opt/domdrift /opt/domdrift
ENV PATH=/opt/domdrift/bin:$PATH DOMDRIFT_HOME=/var/lib/domdrift
# A published port does not reach the container's loopback. On any other address, even reading needs the token.
ENV DOMDRIFT_WEB_HOST=0.0.0.0
EXPOSE 8377
USER domdrift
VOLUME /var/lib/domdrift
# No HEALTHCHECK: `status` also fails when a page has changed, which a restart would not cure.
ENTRYPOINT ["domdrift"]
CMD ["run"]
