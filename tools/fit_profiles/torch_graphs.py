"""Export the networks of paddle_lite_times.csv, and ncnn's transformer: `torch_graphs.py FOLDER`.

It needs torch, torchvision and timm, which are no part of the build environment. Their networks
have the layers of PaddleClas's, to which the softmax at the end is added. No weights are kept.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import onnx
import timm
import torch
from timm.models.efficientnet import _gen_mobilenet_v1
from timm.models.ghostnet import _create_ghostnet
from torchvision import models

NETWORKS: dict[str, Callable[[], Any]] = {
    **{
        f"mobilenet_v1_{width}": partial(_gen_mobilenet_v1, "mobilenetv1_100", width)
        for width in (0.25, 0.5, 1.0)
    },
    **{
        f"mobilenet_v2_{width}": partial(models.mobilenet_v2, width_mult=width)
        for width in (0.5, 1.0, 2.0)
    },
    **{
        f"mobilenet_v3_large_{width}": partial(models.mobilenet_v3_large, width_mult=width)
        for width in (0.35, 1.0, 1.25)
    },
    **{
        f"ghostnet_{width}": partial(_create_ghostnet, "ghostnet_100", width)
        for width in (0.5, 1.0, 1.3)
    },
    "mobilenet_v3_small_1.0": models.mobilenet_v3_small,
    "shufflenet_v2_1.0": models.shufflenet_v2_x1_0,
    "shufflenet_v2_1.5": models.shufflenet_v2_x1_5,
    "shufflenet_v2_2.0": models.shufflenet_v2_x2_0,
    "resnet50": models.resnet50,
    "squeezenet_1.1": models.squeezenet1_1,
    "mnasnet": partial(timm.create_model, "mnasnet_100"),
}


def export(model: Any, side: int, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    image = torch.rand(1, 3, side, side)
    torch.onnx.export(model.eval(), (image,), path, opset_version=17, dynamo=False)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="absent")
    path.with_name("absent").unlink()


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    for name, make in NETWORKS.items():
        model = torch.nn.Sequential(make(), torch.nn.Softmax(1))
        export(model, 224, folder / "paddle-lite" / f"{name}.onnx")
    transformer = timm.create_model("vit_base_patch32_384")
    export(transformer, 384, folder / "ncnn" / "vision_transformer.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
