"""Export the models on which prediction is scored: `python export_models.py FOLDER`.

It needs torch, torchvision, timm and transformers, which are no part of the build environment.
The architectures are the libraries' own. The weights are seeded, since time does not follow them.
"""

import sys
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import timm
import torch
import torchvision
import transformers

# A file is named FAMILY-MODEL.onnx.
TORCHVISION = {
    "resnet": ["resnet18", "resnet50"],
    "mobilenetv2": ["mobilenet_v2"],
    "mobilenetv3": ["mobilenet_v3_small", "mobilenet_v3_large"],
    "efficientnet": ["efficientnet_b0"],
    "shufflenet": ["shufflenet_v2_x1_0"],
    "squeezenet": ["squeezenet1_1"],
    "densenet": ["densenet121"],
    "inception": ["googlenet"],
    "alexnet": ["alexnet"],
    "regnet": ["regnet_x_400mf", "regnet_y_800mf"],
    "mnasnet": ["mnasnet1_0"],
    "vgg": ["vgg11"],
    "resnext": ["resnext50_32x4d"],
    "swin": ["swin_t"],
}
TIMM = {
    "mobilenetv2": ["mobilenetv2_050"],
    "efficientnet": ["tf_efficientnet_lite0"],
    "convnext": ["convnext_atto"],
    "vit": ["vit_tiny_patch16_224", "vit_small_patch32_224"],
    "ghostnet": ["ghostnet_100"],
    "mobilevit": ["mobilevit_xxs"],
    "poolformer": ["poolformer_s12"],
    "hrnet": ["hrnet_w18_small"],
    "pvt": ["pvt_v2_b0"],
    "dla": ["dla34"],
    "rexnet": ["rexnet_100"],
    "resmlp": ["resmlp_12_224"],
    "levit": ["levit_128s"],
    "cspnet": ["cs3darknet_focus_s"],
}

Case = tuple[Any, tuple[Any, ...]]


class Through(torch.nn.Module):  # type: ignore[misc]
    """A module that is called through a function, to choose its arguments and its outputs."""

    def __init__(self, inner: Any, call: Callable[..., Any]) -> None:
        super().__init__()
        self.inner, self.call = inner, call

    def forward(self, *inputs: Any) -> Any:
        return self.call(self.inner, *inputs)


def image(model: Any, size: int = 224) -> Case:
    return model, (torch.rand(1, 3, size, size),)


def text(config: Any, length: int) -> Case:
    model = transformers.AutoModel.from_config(config, attn_implementation="eager")
    ids = torch.randint(0, 1000, (1, length))
    return Through(model, lambda m, x: m(input_ids=x, attention_mask=torch.ones_like(x))[0]), (ids,)


def ssdlite() -> Case:
    model = torchvision.models.detection.ssdlite320_mobilenet_v3_large(weights_backbone=None)
    return image(
        Through(model, lambda m, x: tuple(m.head([*m.backbone(x).values()]).values())), 320
    )


def lraspp() -> Case:
    model = torchvision.models.segmentation.lraspp_mobilenet_v3_large(weights_backbone=None)
    return image(Through(model, lambda m, x: m(x)["out"]), 320)


def recurrent(cell: Any, width: int, **options: Any) -> Case:
    layers = torch.nn.ModuleList(
        [
            torch.nn.Embedding(10000, width),
            cell(width, width, 2, batch_first=True, **options),
            torch.nn.Linear(width * (2 if options else 1), 1000),
        ]
    )
    return Through(layers, lambda m, x: m[2](m[1](m[0](x))[0])), (torch.randint(0, 999, (1, 48)),)


def cases() -> dict[str, Callable[[], Case]]:
    def vision(name: str) -> Callable[[], Case]:
        plain = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
        return lambda: image(torchvision.models.get_model(name, **plain))

    def from_timm(name: str) -> Callable[[], Case]:
        return lambda: image(timm.create_model(name))

    minilm = transformers.BertConfig(
        hidden_size=384, num_hidden_layers=6, num_attention_heads=12, intermediate_size=1536
    )
    base = transformers.BertConfig()
    return {
        **{f"{kind}-{name}": vision(name) for kind, names in TORCHVISION.items() for name in names},
        **{f"{kind}-{name}": from_timm(name) for kind, names in TIMM.items() for name in names},
        "bert-minilm_l6": lambda: text(minilm, 128),
        **{f"text-minilm_{size}": partial(text, minilm, size) for size in (16, 64, 256, 512)},
        **{f"text-bert_base_{size}": partial(text, base, size) for size in (16, 128)},
        "electra-small": lambda: text(transformers.ElectraConfig(), 200),
        "mobilebert-base": lambda: text(transformers.MobileBertConfig(), 48),
        "bert-distilbert": lambda: text(transformers.DistilBertConfig(), 32),
        "gpt2-distilgpt2": lambda: text(transformers.GPT2Config(n_layer=6, use_cache=False), 32),
        "ssd-ssdlite320": ssdlite,
        "lraspp-mobilenet_v3": lraspp,
        "lstm-language": lambda: recurrent(torch.nn.LSTM, 512),
        "gru-tagger": lambda: recurrent(torch.nn.GRU, 256, bidirectional=True),
    }


def settle(model: Any, inputs: tuple[Any, ...]) -> None:
    """Give batch normalisation true statistics, or the activations fade to denormal numbers."""
    model.eval()
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            torch.nn.init.uniform_(layer.weight, 0.5, 1.0)
            layer.momentum = 1.0
            layer.train()
    if inputs[0].is_floating_point():
        model(torch.rand(2, *inputs[0].shape[1:]))
    model.eval()


def main(folder: Path) -> None:
    warnings.simplefilter("ignore")
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in cases().items():
        path = folder / f"{name}.onnx"
        if path.exists():
            continue
        torch.manual_seed(0)
        model, inputs = make()
        with torch.no_grad():
            settle(model, inputs)
            torch.onnx.export(model, inputs, path, opset_version=17, dynamo=False)
        print(name, flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
