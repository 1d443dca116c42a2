include plugins/pmi/build.mk
