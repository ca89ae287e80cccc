from benchmarks.breadth import main

main()
