import pytest

pytest.importorskip("av")
pytest.importorskip("transformers")


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """A tiny random ResNet in a local folder."""
    from boutline.data.video.simulated import write_resnet
    from boutline.data.video_recipe import VideoRecipe

    folder = write_resnet(tmp_path_factory.mktemp("resnet"))
    return VideoRecipe(model=str(folder), size=32, precision="fp32")


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BOUTLINE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "video"
