# Puts the image, text and audio pools on GPUs. Name it in .env, so that every command uses it:
#   COMPOSE_FILE=docker-compose.yml:deploy/compose.gpu.yml
# Replicas of a service share its card. For a worker on another card, see `image-2`.
services:
  image:
    environment: &on-cuda
      THALI_DEVICE: cuda  # fail, and do not fall back to the CPU, if the card is missing
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${THALI_IMAGE_GPU:-0}"], capabilities: [gpu]}

  text:
    environment: *on-cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${THALI_TEXT_GPU:-0}"], capabilities: [gpu]}

  audio:
    environment: *on-cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${THALI_AUDIO_GPU:-0}"], capabilities: [gpu]}

  # Started by `--profile second-card`. Copy it for each further card.
  image-2:
    extends: {file: docker-compose.yml, service: image}
    profiles: [second-card]
    environment: *on-cuda
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, device_ids: ["${THALI_IMAGE_2_GPU:-1}"], capabilities: [gpu]}
