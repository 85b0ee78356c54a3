"""GPT-2 continues a prompt in four ways at once, and akd samples each next token.

pip install torch transformers
python next_tokens.py "The quickest way to sort a list is"
"""

import importlib
import sys

import akd

torch, transformers = map(importlib.import_module, ("torch", "transformers"))

MODEL = "openai-community/gpt2"
NEW_TOKENS = 24
# A sequence's text depends on its own seed and options, whatever else is in the batch.
TEMPERATURES = [0, 0.7, 1, 1]
SEEDS = [1, 2, 3, 4]

tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
model = transformers.AutoModelForCausalLM.from_pretrained(MODEL)
text = latest = tokenizer([sys.argv[1]] * len(SEEDS), return_tensors="pt").input_ids
cache = None
with torch.no_grad():
    for step in range(NEW_TOKENS):
        result = model(latest, past_key_values=cache, use_cache=True)
        logits, cache = result.logits[:, -1], result.past_key_values
        tokens = akd.sample(logits, TEMPERATURES, top_p=0.9, seed=SEEDS, step=step)
        latest = torch.as_tensor(tokens)[:, None]
        text = torch.cat([text, latest], dim=1)

for temperature, line in zip(TEMPERATURES, tokenizer.batch_decode(text), strict=True):
    print(f"{temperature}: {line!r}")
