# docker compose -f deploy/compose.yaml -f deploy/compose.gpu.yaml up --build
services:
  worker:
    image: facesift:gpu
    build:
      target: gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu, compute, utility, video]
