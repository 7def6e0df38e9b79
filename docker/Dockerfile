# The four images, as targets: platform, operator, edge and training. Build from the repository's root:
#
#   docker build --file docker/Dockerfile --target platform --tag REGISTRY/jointwatch/platform:0.2.0 .
#
# They share all but their last layer, so a registry or a node holds the dependencies once. To build behind a
# mirror, set the two base images (Python's with your apt sources) and pass
# `--secret id=pip,src=pip.conf --secret id=npm,src=.npmrc`.
ARG PYTHON_IMAGE=python:3.14-slim-trixie
ARG NODE_IMAGE=node:26-trixie-slim

FROM ${NODE_IMAGE} AS node

# Only the lists of requirements go on, so that no other change in pyproject.toml installs everything again.
FROM ${PYTHON_IMAGE} AS requirements
COPY pyproject.toml constraints.txt /source/
RUN mkdir /requirements && cp /source/constraints.txt /requirements/ && python -c "import pathlib, tomllib; \
project = tomllib.loads(pathlib.Path('/source/pyproject.toml').read_text())['project']; \
pathlib.Path('/requirements/plain.txt').write_text('\n'.join(project['dependencies'])); \
pathlib.Path('/requirements/deep.txt').write_text('\n'.join(project['optional-dependencies']['deep']))"

# Pinocchio's wheels need the system's OpenMP, and bring 200 MB of C++ headers that nothing reads.
FROM ${PYTHON_IMAGE} AS dependencies
ENV PATH=/opt/jointwatch/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_ROOT_USER_ACTION=ignore \
    PYTHONUNBUFFERED=1 OPENBLAS_NUM_THREADS=1 HOME=/tmp NUMBA_CACHE_DIR=/tmp/numba
RUN apt-get -qq update && apt-get -qq install --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
COPY --from=requirements /requirements /requirements
RUN --mount=type=secret,id=pip,target=/etc/pip.conf \
    python -m venv /opt/jointwatch \
    && pip install --quiet --constraint /requirements/constraints.txt --requirement /requirements/plain.txt \
    && rm -rf /opt/jointwatch/lib/*/site-packages/cmeel.prefix/include \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /tmp jointwatch \
    && install --directory --owner jointwatch --group jointwatch /data

# Node.js needs the system's libatomic.
FROM ${PYTHON_IMAGE} AS wheel
RUN apt-get -qq update && apt-get -qq install --no-install-recommends libatomic1 && rm -rf /var/lib/apt/lists/*
COPY --from=node /usr/local /opt/node
ENV PATH=$PATH:/opt/node/bin
# `prebuilt` takes the web app from the checkout, if it has been built there, rather than building it.
ARG WEB=build
COPY . /source
RUN --mount=type=secret,id=pip,target=/etc/pip.conf --mount=type=secret,id=npm,target=/root/.npmrc \
    { [ "$WEB" = prebuilt ] || rm -rf /source/services/jointwatch_services/static; } \
    && python -m venv /build && /build/bin/pip wheel --quiet --no-deps --no-cache-dir --wheel-dir /wheels /source

FROM dependencies AS installed
COPY --from=wheel /wheels /wheels
RUN pip install --quiet --no-deps --no-index /wheels/*.whl
WORKDIR /data
USER 10001:10001

# Runs one stage of a workflow. An image with operators of your own starts from this one.
FROM installed AS operator
ENTRYPOINT ["python", "-m", "jointwatch_workflows"]

# Mount the agent's file at /etc/jointwatch/edge.yaml with `data_dir: /data`, and a volume there for the spool.
FROM installed AS edge
ENTRYPOINT ["jointwatch", "edge"]
CMD ["/etc/jointwatch/edge.yaml"]

# The platform with torch, for workers that train networks. Several gigabytes, most of them CUDA. Nothing here
# compiles kernels, so torch's compiler, headers and static libraries are left out.
FROM dependencies AS training
RUN --mount=type=secret,id=pip,target=/etc/pip.conf \
    pip install --quiet --constraint /requirements/constraints.txt --requirement /requirements/deep.txt \
    && pip uninstall --quiet --yes triton && cd /opt/jointwatch/lib/*/site-packages \
    && rm -rf torch/include nvidia/*/include nvidia/*/lib/*.a nvidia/*/lib/*.bc nvidia/*/lib/*.ltoir
COPY --from=wheel /wheels /wheels
RUN pip install --quiet --no-deps --no-index /wheels/*.whl
WORKDIR /data
USER 10001:10001
ENV JOINTWATCH_DATA_DIR=/data JOINTWATCH_HOST=0.0.0.0 JOINTWATCH_LOG_FORMAT=json
ENTRYPOINT ["jointwatch"]
CMD ["service", "worker"]

FROM installed AS platform
ENV JOINTWATCH_DATA_DIR=/data JOINTWATCH_HOST=0.0.0.0 JOINTWATCH_LOG_FORMAT=json
EXPOSE 8000
ENTRYPOINT ["jointwatch"]
CMD ["service", "api"]
