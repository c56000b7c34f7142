from mesa_gabm.cli import main

main()
