# arcspan with its kernels compiled, run by an unprivileged user. See docs/guide/installing.md.
FROM python:3.11-slim

ARG EXTRAS=serve
ARG LANGUAGES=yes
COPY . /tmp/arcspan
RUN pip install --no-cache-dir "/tmp/arcspan[$EXTRAS]" ${LANGUAGES:+/tmp/arcspan/languages} \
    && python /tmp/arcspan/docker/warm_cache.py

RUN useradd --create-home arcspan
USER arcspan
WORKDIR /home/arcspan

EXPOSE 8000
ENTRYPOINT ["arcspan"]
CMD ["serve", "--host", "0.0.0.0"]
