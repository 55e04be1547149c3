# The command that makes each bundled example. With the virtual environment active:
#
#     make -C data/examples -B example-quick.duckdb
#
# Together they stay under 25 MB. Remake them seldom: git keeps every version.

WORK := ../../build/examples
RUN = unlearn-audit run --results $(WORK) --replace --name $(NAME)
NAME = $(@:example-%.duckdb=%)
KEEP = cp $(WORK)/$(NAME).duckdb $@

all: $(patsubst %,example-%.duckdb,quick cifar10 convex twins attribute language)

# Half of the preset's models, and margins to one decimal, for a smaller file.
example-quick.duckdb:
	$(RUN) quick --set train.models=256 --set audit.repeats=30 --set store.decimals=1 --set defence.compare=true
	$(KEEP)

# The responses of 32 ResNet-18s on CIFAR-10 (Krizhevsky, Nair and Hinton), unlearned by SalUn. No pixel or label.
example-cifar10.duckdb:
	mkdir -p $(WORK)
	cp ../../tests/reference/cifar10-salun/responses.npz $(WORK)/cifar10-resnet18-salun.npz
	unlearn-audit import $(WORK)/cifar10-resnet18-salun.npz --results $(WORK) --replace --name $(NAME) \
		--set store.previews=false
	$(KEEP)

example-convex.duckdb:
	$(RUN) convex
	$(KEEP)

example-twins.duckdb:
	$(RUN) twins
	$(KEEP)

example-language.duckdb:
	$(RUN) language
	$(KEEP)

example-attribute.duckdb:
	$(RUN) attribute
	$(KEEP)

# ACS is a folder of NIST's excerpts of the American Community Survey (US Census Bureau). No row, id or label.
example-attribute-acs.duckdb:
	$(RUN) attribute --set 'data.source=$(ACS)/*.csv.gz' \
		--set data.label=PINCP --set data.label_above=50000 --set data.missing=N \
		--set 'data.drop=["PINCP_DECILE","POVPIP","PWGTP","WGTP","INDP"]' \
		--set 'data.categorical=["MSP","HISP","RAC1P","HOUSING_TYPE","OWN_RENT","INDP_CAT"]' \
		--set attribute.column=RAC1P --set attribute.value=6 --set attribute.skew=PUMA \
		--set 'unlearn.methods=["ga"]' --set store.previews=false
	$(KEEP)
