<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE PubmedArticleSet PUBLIC "-//NLM//DTD PubMedArticle, 1st January 2025//EN" "https://dtd.nlm.nih.gov/ncbi/pubmed/out/pubmed_250101.dtd">
<PubmedArticleSet>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="1">99000135</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><PubDate><Year>2021</Year></PubDate></JournalIssue>
        <Title>tideRxiv : the preprint server for coasts</Title><ISOAbbreviation>tideRxiv</ISOAbbreviation>
      </Journal>
      <ArticleTitle>Warm seas and infected wounds: six summers of coastal clinic records.</ArticleTitle>
      <AuthorList CompleteYN="Y">
        <Author ValidYN="Y"><LastName>Amrel</LastName><ForeName>Tilde</ForeName><Identifier Source="ORCID">0000-0000-5555-0019</Identifier></Author>
        <Author ValidYN="Y"><LastName>Cale</LastName><ForeName>Edda</ForeName><Identifier Source="ORCID">0000-0000-5555-0027</Identifier></Author>
      </AuthorList>
      <PublicationTypeList><PublicationType UI="D000076942">Preprint</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>tideRxiv</MedlineTA><ISSNLinking>5555-0054</ISSNLinking></MedlineJournalInfo>
    <CommentsCorrectionsList>
      <CommentsCorrections RefType="UpdateIn"><RefSource>Estuary Health Lett. 2022;43:620-633. doi: 10.5555/ehl.2022.620.</RefSource><PMID Version="1">99000136</PMID></CommentsCorrections>
    </CommentsCorrectionsList>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000135</ArticleId><ArticleId IdType="doi">10.5555/tiderxiv.2021.77</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><Citation>Bosk R, Cale E. Antibiotic resistance in oysters farmed near sewage outfalls. Estuary Health Lett. 2008;29:168-82.</Citation><ArticleIdList><ArticleId IdType="pubmed">99000121</ArticleId></ArticleIdList></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation Status="MEDLINE" Owner="NLM">
    <PMID Version="1">99000136</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><Volume>43</Volume><PubDate><Year>2022</Year></PubDate></JournalIssue>
        <Title>Estuary health letters</Title><ISOAbbreviation>Estuary Health Lett</ISOAbbreviation>
      </Journal>
      <ArticleTitle>Marine heatwaves and wound infections in coastal clinics.</ArticleTitle>
      <Pagination><MedlinePgn>620-33</MedlinePgn></Pagination>
      <AuthorList CompleteYN="Y">
        <Author ValidYN="Y"><LastName>Amrel</LastName><ForeName>Tilde</ForeName><Identifier Source="ORCID">0000-0000-5555-0019</Identifier></Author>
        <Author ValidYN="Y"><LastName>Cale</LastName><ForeName>Edda</ForeName><Identifier Source="ORCID">0000-0000-5555-0027</Identifier></Author>
      </AuthorList>
      <PublicationTypeList><PublicationType UI="D016428">Journal Article</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
    <CommentsCorrectionsList>
      <CommentsCorrections RefType="UpdateOf"><RefSource>tideRxiv. 2021. doi: 10.5555/tiderxiv.2021.77.</RefSource><PMID Version="1">99000135</PMID></CommentsCorrections>
    </CommentsCorrectionsList>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000136</ArticleId><ArticleId IdType="doi">10.5555/ehl.2022.620</ArticleId><ArticleId IdType="pmc">PMC9900136</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><Citation>Bosk R, Cale E. Antibiotic resistance in oysters farmed near sewage outfalls. Estuary Health Lett. 2008;29:168-82.</Citation><ArticleIdList><ArticleId IdType="pubmed">99000121</ArticleId></ArticleIdList></Reference>
      <Reference><Citation>Noor K, Bosk R. Salt in drinking wells and blood pressure on low islands. Estuary Health Lett. 2018;39:82-97.</Citation><ArticleIdList><ArticleId IdType="pubmed">99000131</ArticleId></ArticleIdList></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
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
      <PublicationTypeList><PublicationType UI="D016428">Journal Article</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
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
    <PMID Version="1">99000142</PMID>
    <Article PubModel="Print">
      <Journal>
        <JournalIssue CitedMedium="Internet"><Volume>44</Volume><PubDate><Year>2023</Year></PubDate></JournalIssue>
        <Title>Estuary health letters</Title><ISOAbbreviation>Estuary Health Lett</ISOAbbreviation>
      </Journal>
      <ArticleTitle>A citation that was entered by mistake.</ArticleTitle>
      <Pagination><MedlinePgn>96-7</MedlinePgn></Pagination>
      <AuthorList CompleteYN="Y">
        <Author ValidYN="Y"><LastName>Noor</LastName><ForeName>Karim</ForeName></Author>
      </AuthorList>
      <PublicationTypeList><PublicationType UI="D016428">Journal Article</PublicationType></PublicationTypeList>
    </Article>
    <MedlineJournalInfo><MedlineTA>Estuary Health Lett</MedlineTA><ISSNLinking>5555-0046</ISSNLinking></MedlineJournalInfo>
  </MedlineCitation>
  <PubmedData>
    <ArticleIdList><ArticleId IdType="pubmed">99000142</ArticleId></ArticleIdList>
    <ReferenceList>
      <Reference><Citation>Noor K, Bosk R. Salt in drinking wells and blood pressure on low islands. Estuary Health Lett. 2018;39:82-97.</Citation><ArticleIdList><ArticleId IdType="pubmed">99000131</ArticleId></ArticleIdList></Reference>
    </ReferenceList>
  </PubmedData>
</PubmedArticle>
</PubmedArticleSet>
