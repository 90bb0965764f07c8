"""The ImageNet networks among Gurari et al.'s baselines. ResNet-18 stands in for AlexNet, which was not to be had."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from suffice.compute.hardware import Hardware
from suffice.compute.pixels import standardised
from suffice.errors import SufficeError
from suffice.imaging.images import Image, resize
from suffice.settings import Settings

VGG = "timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
RESNET = "microsoft/resnet-18", "65a5785d9156231087c481e0c7dd33a5ff6f7e3e"
VGG_STAGES = (0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28)  # the convolutions before each pooling
SIDE, WIDTH = 224, 4096


class Activations(NamedTuple):
    """What the networks make of one image."""

    fc6: Tensor  # VGG16's first fully connected layer
    fc7: Tensor  # its second, which is the paper's feature
    resnet: Tensor


class ImageNetNetworks:
    """VGG16 and ResNet-18. Their weights, 600 MB in all, are downloaded once."""

    def __init__(self, settings: Settings) -> None:
        from transformers import ResNetForImageClassification

        self._hardware = Hardware.of(settings.updated({"precision": "float32"}))
        try:
            path = hf_hub_download(VGG[0], "model.safetensors", revision=VGG[1])
            self._vgg = load_file(path, str(self._hardware.device))
            whole = ResNetForImageClassification.from_pretrained(RESNET[0], revision=RESNET[1], use_safetensors=True)
        except Exception as error:  # a cut file and a broken download each raise another library's own kind
            raise SufficeError(f"{VGG[0]} and {RESNET[0]} cannot be loaded from huggingface.co.") from error
        self._resnet: Any = whole.resnet
        self._resnet.to(self._hardware.device)

    def read(self, images: Sequence[Image]) -> list[Activations]:
        squares = [resize(image, height=SIDE, width=SIDE) for image in images]
        with self._hardware.running():
            maps = pixels = standardised(squares, self._hardware).permute(0, 3, 1, 2)
            for stage in VGG_STAGES:
                for layer in stage:
                    maps = functional.conv2d(maps, *self._layer(f"features.{layer}"), padding=1).relu()
                maps = functional.max_pool2d(maps, 2)
            fc6 = functional.linear(maps.flatten(1), *self._dense("fc1")).relu()
            fc7 = functional.linear(fc6, *self._dense("fc2")).relu()
            pooled = self._resnet(pixels).pooler_output.flatten(1)
        return list(map(Activations, fc6.cpu(), fc7.cpu(), pooled.cpu()))

    def vgg_top(self) -> nn.Module:
        """Return a trainable copy of VGG16's fc7 with a linear verdict on top. It turns N x fc6 into N log odds."""
        fc7, verdict = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 1)
        fc7.load_state_dict(dict(zip(("weight", "bias"), self._dense("fc2"), strict=True)))
        for parameter in verdict.parameters():
            nn.init.zeros_(parameter)
        return nn.Sequential(fc7, nn.ReLU(), verdict, nn.Flatten(0))

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._vgg[f"{name}.weight"], self._vgg[f"{name}.bias"]

    def _dense(self, name: str) -> tuple[Tensor, Tensor]:
        weight, bias = self._layer(f"pre_logits.{name}")
        return weight.flatten(1), bias
