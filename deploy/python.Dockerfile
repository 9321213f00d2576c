# Adds a Python environment of your own to one of sweep's images. Build it in the folder that has requirements.txt:
#
#   docker build -f PATH/TO/python.Dockerfile --build-arg SWEEP_IMAGE=sweep:gpu -t my-project:gpu .
ARG SWEEP_IMAGE=sweep:cpu
FROM ${SWEEP_IMAGE}
USER root
COPY requirements.txt /tmp/
RUN python3 -m venv /opt/venv \
 && /opt/venv/bin/pip install --no-cache-dir -r /tmp/requirements.txt
ENV PATH=/opt/venv/bin:$PATH
# Only a coordinator in a container needs the project. Workers are sent its code through Redis.
COPY . /project
USER 1000:1000
