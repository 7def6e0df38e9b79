import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster import images, node
from tests.cluster.installation import Installation
from tests.support import ROOT
from tests.web.conftest import browser, visit  # noqa: F401  (fixtures)


@pytest.fixture(scope="session")
def plant(request):
    """Leaves the pods' logs and the cluster's events in test-results/cluster.log.

    If a test needs the training image, it is built meanwhile, with idle CPU. `plant.training_image.result()` waits
    until the node has it.
    """
    if os.geteuid() != 0:
        pytest.skip("needs root, to build images and run pods")
    built = images.build_images()
    with ThreadPoolExecutor(1, initializer=os.nice, initargs=(19,)) as idle:
        wanted = any(test.get_closest_marker("training") for test in request.session.items)
        training = wanted and idle.submit(images.build_training_image)  # its thread keeps the machine's network
        with node.cluster() as kubernetes:
            node.add_images(kubernetes, built)
            installation = Installation(kubernetes)
            if training:
                installation.training_image = idle.submit(lambda: node.add_images(kubernetes, training.result()))
            try:
                installation.install()
                yield installation
            finally:
                state = installation.kubectl("get", "pods,workflows,events", "--output=wide", check=False).stdout
                (ROOT / "test-results").mkdir(exist_ok=True)
                (ROOT / "test-results" / "cluster.log").write_text(state + node.pod_logs(kubernetes))
