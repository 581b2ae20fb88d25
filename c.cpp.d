/work/tmp/gg/o/rwkv_wkv7_f32.spv: /work/tmp/co/ggml/src/ggml-vulkan/vulkan-shaders/wkv7.comp
