from antgpu.cli import main

main()
