<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" "https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">
<PubmedArticleSet>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="1">99000141</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><Volume>44</Volume><PubDate><Year>2023</Year></PubDate></JournalIssue>
        <Title>Estuary health letters</Title><ISOAbbreviation>Estuary Health Lett</ISOAbbreviation>
      </Journal>
      <ArticleTitle>Seawater rinses prevent ear infections in winter bathers.</ArticleTitle>
      <Pagination><MedlinePgn>88-95</MedlinePgn></Pagination>
      <AuthorList CompleteYN="Y">
        <Author ValidYN="Y"><LastName>Bosk</LastName><ForeName>Ravi</ForeName></Author>
      </AuthorList>
      <PublicationTypeList><PublicationType UI="D016428">Journal Article</PublicationType><PublicationType UI="D016441">Retracted Publication</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
    <CommentsCorrectionsList>
      <CommentsCorrections RefType="RetractionIn"><RefSource>Estuary Health Lett. 2024;45:301</RefSource><PMID Version="1">99000150</PMID></CommentsCorrections>
    </CommentsCorrectionsList>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000141</ArticleId><ArticleId IdType="doi">10.5555/ehl.2023.88</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><Citation>Estuary Health Lett. 2001 Mar;22:611-26</Citation><ArticleIdList><ArticleId IdType="pubmed">99000116</ArticleId></ArticleIdList></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="1">99000150</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><Volume>45</Volume><PubDate><Year>2024</Year></PubDate></JournalIssue>
        <Title>Estuary health letters</Title><ISOAbbreviation>Estuary Health Lett</ISOAbbreviation>
      </Journal>
      <ArticleTitle>Retraction: Seawater rinses prevent ear infections in winter bathers.</ArticleTitle>
      <Pagination><MedlinePgn>301</MedlinePgn></Pagination>
      <PublicationTypeList><PublicationType UI="D016440">Retraction Notice</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
    <CommentsCorrectionsList>
      <CommentsCorrections RefType="RetractionOf"><RefSource>Estuary Health Lett. 2023;44:88-95</RefSource><PMID Version="1">99000141</PMID></CommentsCorrections>
    </CommentsCorrectionsList>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000150</ArticleId><ArticleId IdType="doi">10.5555/ehl.2024.301</ArticleId></ArticleIdList>
  </PubmedData>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="1">99000151</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><Volume>45</Volume><PubDate><Year>2024</Year></PubDate></JournalIssue>
        <Title>Estuary health letters</Title><ISOAbbreviation>Estuary Health Lett</ISOAbbreviation>
      </Journal>
      <ArticleTitle>What coastal clinics should expect of a warmer sea.</ArticleTitle>
      <Pagination><MedlinePgn>410-22</MedlinePgn></Pagination>
      <AuthorList CompleteYN="Y">
        <Author ValidYN="Y"><LastName>Noor</LastName><ForeName>Karim</ForeName></Author>
        <Author ValidYN="Y"><LastName>Cale</LastName><ForeName>Edda</ForeName><Identifier Source="ORCID">0000-0000-5555-0027</Identifier></Author>
      </AuthorList>
      <PublicationTypeList><PublicationType UI="D016428">Journal Article</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000151</ArticleId><ArticleId IdType="doi">10.5555/ehl.2024.410</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><Citation>Amrel T, Cale E. Warm seas and infected wounds: six summers of coastal clinic records. tideRxiv. 2021.</Citation><ArticleIdList><ArticleId IdType="pubmed">99000135</ArticleId></ArticleIdList></Reference>
      <Reference><Citation>Bosk R. Seawater rinses prevent ear infections in winter bathers. Estuary Health Lett. 2023;44:88-95.</Citation></Reference>
      <Reference><Citation>Estuary Health Lett. 1984 Sep;5:540-9</Citation></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
<DeleteCitation><PMID Version="1">99000142</PMID></DeleteCitation>
</PubmedArticleSet>
