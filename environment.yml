# The tested versions, for both of make's routes. Each line has the form name=version or name==version.
# faiss comes from PyPI, because conda-forge's Linux build needs an older MKL than this torch allows.
# On macOS, PyPI's faiss brings a second OpenMP runtime that crashes beside torch, so make takes conda's.
name: workbench
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch=2.13.0
  - pip
  - pip:
      - accelerate==1.16.0
      - anywidget==0.11.0
      - bm25s==0.3.17
      - chardet==7.8.0
      - cryptography==51.0.1
      - ddgs==9.16.1
      - faiss-cpu==1.15.1 ; sys_platform != "darwin"
      - filelock==4.2.0
      - genai-prices==0.4.0
      - gepa==0.1.4
      - httpx2==2.18.2
      - inscriptis==2.7.7
      - ipykernel==7.4.0
      - ipywidgets==8.1.9
      - json-repair==0.64.11
      - jsonschema==4.26.0
      - jupyterlab==4.6.7
      - llguidance==1.9.1
      - lxml==6.1.3
      - mammoth==1.13.1
      - markdown-it-py==4.4.0
      - openai==3.76.1
      - openpyxl==3.1.5
      - pandas==3.1.2
      - peft==0.22.0
      - platformdirs==4.16.0
      - plotly==7.3.0
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pydantic-monty==1.7.0
      - pypdf==7.4.2
      - python-calamine==0.11.0
      - python-pptx==1.0.2
      - referencing==0.37.0
      - regex==2026.12.28
      - scikit-learn==1.10.0
      - sentence-transformers==6.3.0
      - sentencex==1.0.32
      - tqdm==4.70.2
      - trafilatura==2.4.0
      - transformers==5.27.1
      - xlsxwriter==3.3.7
      # for tests and checks
      - hypothesis==6.177.3
      - kaleido==1.5.2
      - mypy==2.5.0
      - nbclient==0.11.0
      - pandas-stubs==3.1.2.261202
      - playwright==1.66.1
      - psutil==7.2.2
      - pytest==9.2.0
      - pytest-xdist==3.9.0
      - ruff==0.17.8
      - types-tqdm==4.70.0.20261217
      - -e .
