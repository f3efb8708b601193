"""Export networks that were timed on the phones: `python export_phone_models.py FOLDER`.

It needs torch, torchvision and pytorchcv, which are no part of the build environment. A file is
named LIBRARY-MODEL.onnx, with the phone data's name for the model.
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import torchvision
from pytorchcv.model_provider import get_model

TORCHVISION = {
    "resnet18": "resnet18",
    "mobilenetv2b_w1": "mobilenet_v2",
    "regnety004": "regnet_y_400mf",
    "mobilenetv3_small_w1": "mobilenet_v3_small",
}
# One of each family.
PYTORCHCV = """bagnet9 bninception diracnet18v2 dla46c efficientnet_edge_small_b fbnet_cb
fdmobilenet_w1 ghostnet hardnet39ds hrnet_w18_small_v1 mobilenet_w1 mobilenetb_wd2 mobilenetv2_wd2
mobilenetv3_large_w1 peleenet preresnet18 preresnetbc14b proxylessnas_mobile regnetx004 regnety002
resnet18_wd2 resnetbc14b resnext14_16x4d sepreresnet10 seresnet10 spnasnet vovnet27s"""


def export(model: Any, path: Path) -> None:
    with torch.no_grad():
        image = torch.rand(1, 3, *getattr(model, "in_size", (224, 224)))
        torch.onnx.export(model.eval(), (image,), path, opset_version=17, dynamo=False)
    print(path.name, flush=True)


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True, exist_ok=True)
    for name, own_name in TORCHVISION.items():
        export(torchvision.models.get_model(own_name), folder / f"torchvision-{name}.onnx")
    for name in PYTORCHCV.split():
        export(get_model(name), folder / f"pytorchcv-{name}.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
