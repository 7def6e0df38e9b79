# docker build --build-arg OPERATOR_IMAGE=REGISTRY/jointwatch/operator:0.2.0 --tag REGISTRY/motor-load:1.0.0 .
ARG OPERATOR_IMAGE
FROM ${OPERATOR_IMAGE}
USER 0
COPY pyproject.toml motor_load.py /source/
RUN --mount=type=secret,id=pip,target=/etc/pip.conf pip install --quiet /source
USER 10001:10001
