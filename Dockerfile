# `kmatch serve`, without TensorFlow: see docs/server.md. This image has not been built or tested.
FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/kmatch && /opt/kmatch/bin/pip install --no-cache-dir '/source/lite[serve]'

FROM python:3.11-slim
COPY --from=build /opt/kmatch /opt/kmatch
ENV PATH=/opt/kmatch/bin:$PATH
USER 65534
EXPOSE 8501
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8501); c.request('GET', '/health'); assert c.getresponse().status == 200"]
# A container is reached from outside its own loopback, so KMATCH_API_KEY must be set.
ENTRYPOINT ["kmatch", "serve", "--host", "0.0.0.0"]
