import fcntl
import shutil

import pytest
import torch
from projects import Project
from tiny import FAMILIES, HEADED, write_dataset, write_headed, write_model

from shortcut_lens.engine.classifier import Classifier

# The tests run two at a time, on models too small to gain from threads.
torch.set_num_threads(1)


@pytest.fixture(scope="session")
def model_folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    folders = {family: write_model(root / family, family) for family in FAMILIES}
    return folders | {
        family: write_headed(root / family, family) for family in [*HEADED, "electra"]
    }


@pytest.fixture(params=FAMILIES)
def folder(request, model_folders):
    """A tiny checkpoint of each family in turn."""
    return model_folders[request.param]


@pytest.fixture
def classifier(folder):
    return Classifier.load(folder, device="cpu")


@pytest.fixture
def bridge(folder, classifier):
    from shortcut_lens.reference.bridge import Bridge

    return Bridge(folder, classifier.label_ids.tolist())


@pytest.fixture
def gpt2(model_folders):
    return Classifier.load(model_folders["gpt2"], device="cpu")


@pytest.fixture(scope="session")
def fresh_study(tmp_path_factory, model_folders):
    """The real workflow, set up for a tiny model and invented reviews."""
    project = Project.create(tmp_path_factory.mktemp("fresh") / "project")
    shutil.copytree(model_folders["gpt2"], project / "model")
    write_dataset(project / "reviews")
    project.configure()
    project.options = ("--cores", "1", "--configfile", "tiny.yaml")
    return project


@pytest.fixture(scope="session")
def finished_study(tmp_path_factory, fresh_study, worker_id):
    """The same after a whole run, which all test workers share. Copy it before changing it."""
    root = tmp_path_factory.getbasetemp()
    folder = (root if worker_id == "master" else root.parent) / "finished"
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            project = fresh_study.copy_to(tmp_path_factory.mktemp("running") / "project")
            project.run()
            project.folder.rename(folder)
    return Project(folder, fresh_study.options)


@pytest.fixture
def study(finished_study, tmp_path):
    return finished_study.copy_to(tmp_path / "project")
