from thali.training.default_model.rebuild import main

main()
