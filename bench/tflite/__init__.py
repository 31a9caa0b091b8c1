"""The cases that judge the .tflite reader, and its comparison with LiteRT."""
