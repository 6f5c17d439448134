configfile: study.yaml
cores: all
