"""Each command's options. These modules import no numerical library, so that help is fast."""
