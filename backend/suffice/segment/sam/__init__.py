"""The `sam2` engine: SAM 2.1 tiny finds the object, and a graph cut fits its mask to the pixels."""

# The published weights
NAME = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
FILE = "model.safetensors"
SHA256 = "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7"
